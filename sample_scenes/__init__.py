"""The sample head and take, and the code that builds scenes from them."""
