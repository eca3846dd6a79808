"""Getting a face from one pose to another the way that its recorded takes do."""
