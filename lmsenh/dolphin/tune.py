P: dict = {}
