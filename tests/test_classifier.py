import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from pymoo_bn import JADE, BNClassifier, DataWarning, load_dataset


def split(name):
    data = load_dataset(name)
    return data.drop(columns="class"), data["class"]


@pytest.mark.filterwarnings("ignore::pymoo_bn.errors.DataWarning")
@parametrize_with_checks([BNClassifier(), BNClassifier("nb", "bayes")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_naive_bayes_is_scikit_learns():
    X, y = split("tic-tac-toe")
    codes = X.apply(lambda column: column.cat.codes).to_numpy()
    theirs = CategoricalNB(class_prior=(np.bincount(y.cat.codes) + 1) / (len(y) + 2)).fit(codes, y)
    for form in (X, codes, codes.astype(float), X.to_numpy()):
        ours = BNClassifier("nb", "bayes").fit(form, y)
        np.testing.assert_allclose(ours.predict_proba(form), theirs.predict_proba(codes))


def test_in_a_pipeline_and_a_grid_search():
    X, y = split("corral")
    pipeline = make_pipeline(SimpleImputer(), BNClassifier(parameters="bayes"))
    search = GridSearchCV(pipeline, {"bnclassifier__structure": ["nb", "tan"]}, cv=3)
    order = np.random.default_rng(0).permutation(len(y))
    assert search.fit(X.iloc[order], y[order]).best_params_ == {"bnclassifier__structure": "tan"}


def test_with_a_pymoo_algorithm_under_cross_validation():
    classifier = BNClassifier("nb", JADE(30), random_state=0, budget=3000)
    assert cross_val_score(classifier, *split("vote"), cv=3).mean() > 0.9


def test_columns_are_found_by_name():
    X, y = split("heart")
    fitted = BNClassifier(parameters="bayes").fit(X, y)
    np.testing.assert_array_equal(fitted.predict(X.iloc[:, ::-1]), fitted.network_.predict(X))
    with pytest.warns(DataWarning, match="absent column, 'sex'"):
        fitted.predict(X.drop(columns="sex"))
