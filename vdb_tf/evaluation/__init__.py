"""Accuracy, calibration, information terms and corruption errors."""
