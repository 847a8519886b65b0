"""A recursion as data, and the passes that read, expand and derive it."""
