"""scikit-learn pipelines, converted by skl2onnx, give what they give on onnxruntime."""

import warnings

import numpy as np
import pytest
import skl2onnx
from harness import PROVIDERS, assert_same, by_onnxruntime, run
from skl2onnx.common import data_types
from sklearn import (
    calibration,
    cluster,
    compose,
    datasets,
    decomposition,
    discriminant_analysis,
    ensemble,
    feature_extraction,
    feature_selection,
    impute,
    linear_model,
    mixture,
    multiclass,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

X, CLASSES = datasets.make_classification(400, 8, n_informative=5, n_classes=4, random_state=0)
X = X.astype(np.float32)
TARGET = X[:, 0] * X[:, 1] + np.sin(X[:, 2])
WITH_GAPS = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.float32(np.nan), X)
NAMES = np.array(["north", "east", "south", "west"])
TRAIN = slice(300)

CLASSIFIERS = [
    linear_model.LogisticRegression(),
    linear_model.RidgeClassifier(),
    linear_model.SGDClassifier(loss="log_loss"),
    svm.SVC(),
    svm.SVC(kernel="poly", probability=True),
    svm.NuSVC(kernel="sigmoid"),
    tree.DecisionTreeClassifier(),
    ensemble.RandomForestClassifier(31),
    ensemble.ExtraTreesClassifier(15, min_samples_leaf=3),
    ensemble.GradientBoostingClassifier(n_estimators=20),
    ensemble.HistGradientBoostingClassifier(max_iter=20),
    ensemble.AdaBoostClassifier(n_estimators=10),
    ensemble.BaggingClassifier(
        n_estimators=7, max_features=0.5, estimator=naive_bayes.GaussianNB()
    ),
    calibration.CalibratedClassifierCV(svm.LinearSVC()),
    multiclass.OneVsRestClassifier(linear_model.LogisticRegression()),
    discriminant_analysis.LinearDiscriminantAnalysis(),
    naive_bayes.BernoulliNB(),
    neighbors.KNeighborsClassifier(weights="distance"),
    neural_network.MLPClassifier(max_iter=30),
]
OTHERS = [
    linear_model.Ridge(),
    linear_model.BayesianRidge(),
    svm.SVR(),
    svm.LinearSVR(),
    svm.OneClassSVM(),
    tree.DecisionTreeRegressor(),
    ensemble.RandomForestRegressor(20),
    ensemble.GradientBoostingRegressor(n_estimators=20),
    ensemble.AdaBoostRegressor(n_estimators=9),
    ensemble.IsolationForest(n_estimators=5),
    neighbors.KNeighborsRegressor(),
    cluster.KMeans(3),
    mixture.GaussianMixture(2, reg_covar=0.01),
    decomposition.PCA(3),
    feature_selection.SelectKBest(feature_selection.f_regression, k=3),
    preprocessing.Binarizer(),
    preprocessing.KBinsDiscretizer(encode="onehot-dense"),
    preprocessing.MaxAbsScaler(),
    preprocessing.Normalizer("l1"),
    preprocessing.PolynomialFeatures(),
    preprocessing.RobustScaler(),
]


def convert(estimator, x, y, sample=None, **options):
    estimator = clone(estimator)
    estimator.set_params(**{k: 0 for k in estimator.get_params() if k.endswith("random_state")})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        estimator.fit(x[TRAIN], y[TRAIN])
        return skl2onnx.to_onnx(
            estimator, sample, target_opset={"": 21, "ai.onnx.ml": 3}, **options
        )


def check(model, *batches):
    for batch in batches:
        feeds = {model.graph.input[0].name: batch}
        expected = by_onnxruntime(model, feeds)
        for provider in PROVIDERS:
            assert_same(run(model, feeds, provider), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("labels", [CLASSES % 2, NAMES[CLASSES]], ids=["two numbers", "four names"])
@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=repr)
def test_classifiers(estimator, labels):
    pipeline = make_pipeline(preprocessing.StandardScaler(), estimator)
    check(convert(pipeline, X, labels, X), X[300:], X[-1:])


def test_a_classifier_without_probabilities():
    # skl2onnx cannot convert this one inside a pipeline.
    check(convert(svm.LinearSVC(), X, CLASSES % 2, X), X[300:])


@pytest.mark.parametrize("estimator", OTHERS, ids=repr)
def test_regressors_and_transformers(estimator):
    check(convert(estimator, X, TARGET, X), X[300:], X[-1:])


@pytest.mark.parametrize(
    "estimator",
    [
        impute.SimpleImputer(),
        ensemble.HistGradientBoostingRegressor(max_iter=20),
        ensemble.RandomForestRegressor(10),
    ],
    ids=repr,
)
def test_missing_values(estimator):
    check(convert(estimator, WITH_GAPS, TARGET, X), WITH_GAPS[300:])


@pytest.mark.parametrize(
    "estimator", [linear_model.Ridge(), ensemble.ExtraTreesRegressor(5)], ids=repr
)
def test_several_targets(estimator):
    check(convert(estimator, X[:, 2:], X[:, :2], X[:, 2:]), X[300:, 2:])


def test_categories():
    words = NAMES[np.abs(X[:, :3]).astype(int) % 4].astype(object)
    encoders = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), [0, 1]),
        (preprocessing.OrdinalEncoder(), [2]),
    )
    pipeline = make_pipeline(encoders, linear_model.LogisticRegression())
    declared = [("x", data_types.StringTensorType([None, 3]))]
    check(convert(pipeline, words, CLASSES, initial_types=declared), words[300:])


def test_dictionaries():
    records = [dict(zip("abcdefgh", row, strict=True)) for row in X.tolist()]
    pipeline = make_pipeline(feature_extraction.DictVectorizer(), linear_model.Ridge())
    declared = data_types.DictionaryType(
        data_types.StringTensorType([1]), data_types.FloatTensorType([])
    )
    check(
        convert(pipeline, records, TARGET, initial_types=[("x", declared)]), records[-1], {"c": 1.0}
    )
