"""The demand that hurts a method most."""
