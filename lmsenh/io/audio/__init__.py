"""Reading and writing audio. files.py is the interface, and source.py says where a recording comes from."""
