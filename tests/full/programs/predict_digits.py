"""predict_digits.py RESULTS.npz: trains scikit-learn pipelines, converts them and runs them."""

import sys

import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

PIPELINES = {
    "linear": make_pipeline(StandardScaler(), PCA(20), LogisticRegression()),
    "forest": make_pipeline(RandomForestClassifier(51, random_state=0)),
    "svm": make_pipeline(MinMaxScaler(), SVC()),
    "boosting": make_pipeline(GradientBoostingRegressor(n_estimators=50, random_state=0)),
}

pixels, digits = load_digits(return_X_y=True)
pixels = pixels.astype(np.float32)

results = {}
for name, pipeline in PIPELINES.items():
    pipeline.fit(pixels[:1000], digits[:1000])
    model = to_onnx(pipeline, pixels, target_opset={"": 21, "ai.onnx.ml": 3})
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for output, value in zip(
        session.get_outputs(), session.run(None, {"X": pixels[1000:]}), strict=True
    ):
        if isinstance(value, list):  # A dictionary of probabilities for each row.
            value = [[row[digit] for digit in range(10)] for row in value]
        results[f"{name}/{output.name}"] = value
np.savez(sys.argv[1], **results)
