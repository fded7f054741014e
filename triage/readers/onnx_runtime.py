from triage.readers import library_errors  # FORWARD

error_details = library_errors.onnx_error_details  # FORWARD
model_operators = library_errors.onnx_model_operators  # FORWARD
