"""Reading and writing. Each folder holds one family of formats, and the modules here write files safely."""
