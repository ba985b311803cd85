"""Split codes: where a row can end up. Those from 3 on are the quarantine, by reason."""

import numpy as np

TRAIN, VALIDATION, TEST = 0, 1, 2
VALIDATION_TWIN, TEST_TWIN, UNKNOWN_DEVICE, UNKNOWN_LABEL, UNKNOWN_TIME = 3, 4, 5, 6, 7
SPLIT_CODES = 8

SPLITS = ("train", "validation", "test")
QUARANTINE = "quarantine"
QUARANTINE_REASONS = {
    VALIDATION_TWIN: "validation_twin",
    TEST_TWIN: "test_twin",
    UNKNOWN_DEVICE: "unknown_device",
    UNKNOWN_LABEL: "unknown_label",
    UNKNOWN_TIME: "unknown_time",
}


def before_quarantine(split_code: np.ndarray) -> np.ndarray:
    """Puts the twins back in the split that they were assigned to."""
    assigned = np.arange(SPLIT_CODES, dtype=np.int8)
    assigned[[VALIDATION_TWIN, TEST_TWIN]] = VALIDATION, TEST
    return assigned[split_code]


def split_rows(by_code: np.ndarray) -> np.ndarray:
    """Counts per split code, along the last axis, as train, validation, test and quarantine."""
    quarantined = by_code[..., VALIDATION_TWIN:].sum(axis=-1, keepdims=True)
    return np.concatenate([by_code[..., :VALIDATION_TWIN], quarantined], axis=-1)
