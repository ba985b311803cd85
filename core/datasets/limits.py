"""How large a dataset may be."""

MAX_CLASSES = 1_000
MAX_FILES = 100_000
MAX_UPLOAD_BYTES = 2 * 2**30
