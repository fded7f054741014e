from classifiers.learning.model import Example as Example  # FORWARD
from classifiers.learning.model import TrainingError as TrainingError  # FORWARD
