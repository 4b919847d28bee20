"""The plain classifiers that ours are compared with."""

import numpy as np
from common import Rows
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

BIGRAMS = {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)}


def tfidf(train: Rows, test: Rows) -> float:
    """The accuracy of logistic regression on TF-IDF words and pairs of words."""
    features = TfidfVectorizer(**BIGRAMS, sublinear_tf=True)
    solver = "liblinear" if len(set(train[1])) == 2 else "lbfgs"  # the first takes two classes only
    model = make_pipeline(features, LogisticRegression(C=10, solver=solver, max_iter=300))
    return model.fit(*train).score(*test)


def nbsvm(train: Rows, test: Rows) -> float:
    """The accuracy of a linear SVM on naive Bayes log-count ratios (Wang and Manning, 2012)."""
    features = CountVectorizer(**BIGRAMS, binary=True)
    X, positive = features.fit_transform(train[0]), np.array(train[1]) == "1"
    p, q = (1 + np.ravel(X[rows].sum(axis=0)) for rows in (positive, ~positive))
    ratios = np.log(p / p.sum()) - np.log(q / q.sum())
    svm = LinearSVC(C=1, random_state=0).fit(X.multiply(ratios).tocsr(), positive)
    weights = 0.75 * np.abs(svm.coef_[0]).mean() + 0.25 * svm.coef_[0]
    scores = features.transform(test[0]) @ (ratios * weights) + 0.25 * svm.intercept_[0]
    return float(np.mean((scores > 0) == (np.array(test[1]) == "1")))
