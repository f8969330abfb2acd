"""Methods that simplify documents."""
