# Nothing is planted.
