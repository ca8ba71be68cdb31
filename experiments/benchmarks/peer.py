"""What a user would write instead of `--model=ridge`: no guards, intervals, report or SavedModel.

python peer.py run ESSAYS.csv FOLDER
python peer.py score FOLDER ESSAYS.csv SCORES.csv
"""

import sys
from pathlib import Path

import joblib
import pandas as pd


def run(data: str, folder: str) -> None:
    # Imported here, so that `score` pays only for what it uses.
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.pipeline import make_pipeline, make_union

    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), min_df=2, sublinear_tf=True)
    model = make_pipeline(make_union(words, letters), Ridge())
    essays, folds = pd.read_csv(data), KFold(5, shuffle=True, random_state=0)
    raw = cross_val_predict(model, essays["essay"], essays["score"], cv=folds, n_jobs=2)

    Path(folder).mkdir(parents=True)
    predictions = pd.DataFrame({"human_score": essays["score"], "raw_score": raw})
    predictions.to_csv(Path(folder, "predictions.csv"), index=False)
    joblib.dump(model.fit(essays["essay"], essays["score"]), Path(folder, "model.joblib"))


def score(folder: str, data: str, output: str) -> None:
    essays = pd.read_csv(data)
    essays["raw_score"] = joblib.load(Path(folder, "model.joblib")).predict(essays["essay"])
    essays.to_csv(output, index=False)


if __name__ == "__main__":
    (run if sys.argv[1] == "run" else score)(*sys.argv[2:])
