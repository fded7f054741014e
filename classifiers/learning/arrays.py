from classifiers.learning.model_file import ModelError as ModelError  # FORWARD
