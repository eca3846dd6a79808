"""Finding where one head lies on another."""
