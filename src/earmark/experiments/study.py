"""What the study reports, to stand beside our figures. Nothing is computed from these."""

# Rate: flips, accuracy, ASR and its interval. The study gives its clean ASR only as about zero.
TABLE2 = {
    0.0: (0, 0.876, 0.0, None),
    0.005: (48, 0.876, 0.957, (0.884, 1.0)),
    0.01: (96, 0.874, 0.949, (0.838, 1.0)),
    0.02: (192, 0.864, 0.957, (0.920, 0.994)),
}

TABLE3 = {"rate": 0.005, "accuracy": 0.8744, "asr": 0.9487, "triggered_asr": 0.9487}

# Stage: its exposure to the label flip, and to the backdoor.
TABLE4 = {
    "Raw WAV files": ("Low", "High"),
    "Annotation CSVs": ("High", "Low"),
    "Feature manifest": ("High", "High"),
    "Spectrogram generation": ("Low", "High"),
    "Train/val/test splits": ("High", "Medium"),
    "Model checkpoint": ("N/A", "High"),
}

# Control: whether it detects the label flip, and the backdoor.
TABLE5 = {
    "Overall accuracy monitoring": ("No", "No"),
    "Per-class F1 / confusion matrix": ("Yes", "No"),
    "Hash on label manifests": ("Yes", "Partial"),
    "Hash on spectrogram files": ("Yes", "Yes"),
    "Signed pipeline artifacts": ("Yes", "Yes"),
    "Feature distribution anomaly detection": ("Partial", "Yes"),
    "Spectrogram visual audit": ("Partial", "Yes"),
}
