"""The steps of a recipe: each reads its inputs, maps a task over them, and publishes one result."""
