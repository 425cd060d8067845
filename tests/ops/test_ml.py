"""The operators of ai.onnx.ml, tree ensembles aside."""

import statistics

import numpy as np
import pytest
from ferrule import errors
from harness import PROVIDERS, assert_same, by_onnxruntime, check_operator, make_model, run
from onnx import TensorProto, helper, numpy_helper

RANDOM = np.random.default_rng(0)
X = np.float32([[1, -2, 0], [0, 0, 0], [3, 4, -5]])
WORDS = np.array([["b", "?"], ["", "a"]], object)


def floats(count):
    return RANDOM.normal(size=count).astype(np.float32).tolist()


def check(op, inputs, attributes, expected=by_onnxruntime, version=3):
    outputs = 2 if op.endswith("Classifier") else 1
    options = {"attributes": attributes, "outputs": outputs, "ai.onnx.ml": version}
    check_operator(f"ai.onnx.ml.{op}", inputs, expected, atol=1e-5, **options)


def svm(classes, **rest):
    duels = classes * (classes - 1) // 2
    return {
        "classlabels_ints": list(range(10, 10 + classes)),
        "vectors_per_class": [7] * classes,
        "support_vectors": floats(7 * classes * 3),
        "coefficients": floats(7 * classes * (classes - 1)),
        "rho": floats(duels),
        "kernel_type": "RBF",
        "kernel_params": [0.1, 0.5, 3.0],
    } | rest


SVR = {"n_supports": 20, "support_vectors": floats(60), "coefficients": floats(20), "rho": [0.5]}
LINEAR = {"coefficients": floats(9), "intercepts": floats(3)}
CASES = [
    *[
        ("Scaler", [X.astype(t)], {"offset": [1.0, 2.0, 3.0], "scale": [2.0, 0.5, 1.0]})
        for t in "fdil"
    ],
    ("Scaler", [X[0]], {"offset": [1.0], "scale": [2.0]}),
    *[("Normalizer", [x], {"norm": n}) for n in ("MAX", "L1", "L2") for x in (X, np.int64(X[2]))],
    ("Binarizer", [X], {"threshold": 1.0}),
    ("Imputer", [X], {"imputed_value_floats": [7.0, 8.0, 9.0]}),
    (
        "Imputer",
        [np.float32([[np.nan, 0]])],
        {"imputed_value_floats": [7.0], "replaced_value_float": np.nan},
    ),
    (
        "Imputer",
        [np.int64([[2**60, 2**60 + 1]])],
        {"imputed_value_int64s": [7], "replaced_value_int64": 2**60},
    ),
    ("FeatureVectorizer", [X, X * 2, X * 3], {"inputdimensions": [2, 4, 3]}),
    ("FeatureVectorizer", [np.int32([1, 2])], {"inputdimensions": [2]}),
    ("ArrayFeatureExtractor", [X, np.int64([[2, 0], [1, 1]])], {}),
    ("ArrayFeatureExtractor", [WORDS[0], np.int64([1])], {}),
    ("OneHotEncoder", [WORDS], {"cats_strings": ["a", "b", ""]}),
    ("OneHotEncoder", [X + 0.5], {"cats_int64s": [3, 0, -1]}),
    (
        "CategoryMapper",
        [WORDS],
        {"cats_strings": ["a", "b"], "cats_int64s": [5, 6], "default_int64": 9},
    ),
    ("CategoryMapper", [np.int64([6, 7])], {"cats_strings": ["a", "b"], "cats_int64s": [5, 6]}),
    (
        "LabelEncoder",
        [np.float32([1, -0.0, 2])],
        {"keys_floats": [0.0, np.nan, 1.0], "values_strings": ["zero", "none", "one"]},
    ),
    (
        "LabelEncoder",
        [WORDS],
        {"keys_strings": ["a"], "values_floats": [0.5], "default_float": 2.0},
    ),
    ("ZipMap", [X], {"classlabels_strings": ["c", "a", "b"]}),
    ("ZipMap", [X[0]], {"classlabels_int64s": [3, -1, 2]}),
    ("LinearRegressor", [X], LINEAR | {"targets": 3}),
    ("LinearRegressor", [X[0]], {"coefficients": floats(3)}),
    *[
        (
            "LinearClassifier",
            [X.astype(t)],
            LINEAR | {"classlabels_strings": ["a", "b", "c"], "post_transform": p},
        )
        for t, p in zip("fdil", ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"], strict=True)
    ],
    (
        "LinearClassifier",
        [X],
        {"coefficients": [1.0, 1.0, 0.0], "intercepts": [0.25], "classlabels_ints": [4, 2]},
    ),
    *[
        ("SVMRegressor", [X], SVR | {"kernel_type": k, "kernel_params": [0.1, 0.5, d]})
        for k, d in [("LINEAR", 0.0), ("POLY", 2.0), ("POLY", 4.0), ("RBF", 0.0), ("SIGMOID", 0.0)]
    ],
    ("SVMRegressor", [X], SVR | {"one_class": 1, "kernel_params": [0.0] * 3}),
    ("SVMRegressor", [X], {"coefficients": floats(3), "rho": [1.0], "kernel_params": [0.0] * 3}),
    *[("SVMClassifier", [X], svm(classes)) for classes in (2, 3, 4)],
    ("SVMClassifier", [np.float64(X)], svm(3, kernel_type="POLY", post_transform="SOFTMAX")),
    ("SVMClassifier", [X], svm(2, prob_a=[-1.5], prob_b=[0.1])),
    ("SVMClassifier", [X], svm(4, prob_a=floats(6), prob_b=floats(6))),
    (
        "SVMClassifier",
        [X],
        {
            "classlabels_ints": [1, 2, 3],
            "coefficients": floats(9),
            "rho": [0.5],
            "kernel_params": [0.0] * 3,
        },
    ),
]


@pytest.mark.parametrize(("op", "inputs", "attributes"), CASES)
def test_agrees_with_onnxruntime(op, inputs, attributes):
    check(op, inputs, attributes)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [(op, a) for op, inputs, a in CASES if len(inputs) == 1 and inputs[0] is X],
)
def test_no_rows_and_many_rows(op, attributes):
    outputs = ["y", "z"] if op.endswith("Classifier") else ["y"]
    node = helper.make_node(op, ["x"], outputs, domain="ai.onnx.ml", **attributes)
    model = make_model([node], {"x": X}, outputs, symbolic=True)
    few = by_onnxruntime(model, {"x": X})
    for repeats in (0, 1500):
        expected = [
            y * repeats if op == "ZipMap" else np.concatenate([y[:0]] + [y] * repeats) for y in few
        ]
        assert_same(run(model, {"x": np.tile(X, (repeats, 1))}), expected, atol=1e-5)


def test_label_encoder_versions():
    check("LabelEncoder", [WORDS], {"classes_strings": ["a", "b"]}, version=1)
    check("LabelEncoder", [np.int64([1, 2, -1])], {"classes_strings": ["a", "b"]}, version=1)
    tables = {"keys_tensor": np.float64([0.1, np.nan, 0.1]), "values_tensor": np.int16([1, 2, 3])}
    attributes = {name: numpy_helper.from_array(table) for name, table in tables.items()}
    check(
        "LabelEncoder",
        [np.float64([0.1, -np.nan, 5])],
        attributes,
        [np.int16([3, 2, -1])],
        version=4,
    )


def test_probit_is_the_inverse_of_the_normal_distribution():
    x = np.float32([[1e-30], [0.001], [0.3], [0.5], [0.975], [0], [1], [2]])
    exact = [statistics.NormalDist().inv_cdf(p) for p in x[:5, 0].tolist()]
    expected = np.float32([*exact, -np.inf, np.inf, np.nan])[:, None]
    check("LinearRegressor", [x], {"coefficients": [1.0], "post_transform": "PROBIT"}, [expected])


def map_model(op, key, value, attributes):
    node = helper.make_node(op, ["x"], ["y"], domain="ai.onnx.ml", **attributes)
    model = make_model([node], {})
    declared = helper.make_map_type_proto(key, helper.make_tensor_type_proto(value, []))
    model.graph.input.append(helper.make_value_info("x", declared))
    return model


STRING, INT64, FLOAT = TensorProto.STRING, TensorProto.INT64, TensorProto.FLOAT
SPARSE = {"map_form": "SPARSE", "max_map": 4}


@pytest.mark.parametrize(
    ("op", "key", "value", "attributes", "given", "expected"),
    [
        (
            "DictVectorizer",
            STRING,
            FLOAT,
            {"string_vocabulary": ["a", "c", "b", "a"]},
            {"a": 4.0, "c": 8.0, "?": 1.0},
            np.float32([4, 8, 0, 4]),
        ),
        ("DictVectorizer", STRING, INT64, {"string_vocabulary": ["a"]}, {}, np.int64([0])),
        (
            "DictVectorizer",
            INT64,
            STRING,
            {"int64_vocabulary": [7, 3]},
            {3: "x"},
            np.array(["", "x"]),
        ),
        ("CastMap", INT64, FLOAT, {}, {5: 1.5, -2: 2.5}, np.float32([2.5, 1.5])),
        (
            "CastMap",
            INT64,
            FLOAT,
            SPARSE | {"cast_to": "TO_INT64"},
            {2: -1.5, 9: 2.0},
            np.int64([0, 0, -1, 0]),
        ),
        ("CastMap", INT64, FLOAT, {"cast_to": "TO_STRING"}, {1: 0.5}, np.array(["0.500000"])),
        ("CastMap", INT64, STRING, SPARSE, {0: "1e2", 3: " -2"}, np.float32([100, 0, 0, -2])),
    ],
)
def test_maps(op, key, value, attributes, given, expected):
    for provider in PROVIDERS:
        actual = run(map_model(op, key, value, attributes), {"x": given}, provider)
        assert_same(actual, [expected[None]])


def test_a_string_that_is_no_number():
    with pytest.raises((errors.InvalidArgument, errors.Fail), match='"many" is not a number'):
        run(map_model("CastMap", INT64, STRING, {}), {"x": {0: "many"}})


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("Scaler", [X], {"offset": [1.0, 2.0]}, "has 2 values, but the input has 3 features"),
        ("Imputer", [X], {"imputed_value_int64s": [1]}, "cannot be filled with int64"),
        ("ArrayFeatureExtractor", [X, np.int64([3])], {}, "index 3 is outside the 3 features"),
        ("OneHotEncoder", [WORDS], {"cats_strings": ["b"], "zeros": 0}, r'"\?" is not a known'),
        ("LabelEncoder", [X], {"keys_floats": [1.0], "values_int64s": [1, 2]}, "1 keys but 2"),
        ("LabelEncoder", [X], {"keys_int64s": [1], "values_int64s": [1]}, "the keys are int64"),
        ("LabelEncoder", [X], {"keys_floats": [1.0]}, 'needs one of the attributes "values_'),
        ("ZipMap", [X], {"classlabels_int64s": [1]}, "3 features, but the model takes 1"),
        ("ZipMap", [X], {"classlabels_int64s": [1], "classlabels_strings": ["a"]}, "exclude each"),
        ("LinearRegressor", [X], {"coefficients": [1.0]}, "3 features, but the model takes 1"),
        ("LinearRegressor", [X], LINEAR | {"targets": -3}, "among -3 scores"),
        ("SVMClassifier", [X], svm(3, rho=[1.0]), '"rho" should have 3 values'),
        ("SVMClassifier", [X], svm(2, vectors_per_class=[15, -1]), "-1 support vectors"),
        ("FeatureVectorizer", [X, X[:2]], {"inputdimensions": [3, 3]}, "3 and 2 rows"),
        ("DictVectorizer", [X], {"int64_vocabulary": [1]}, "should be a map"),
    ],
)
def test_bad_input(op, inputs, attributes, message):
    with pytest.raises((errors.InvalidGraph, errors.InvalidArgument, errors.Fail), match=message):
        check(op, inputs, attributes, [])
