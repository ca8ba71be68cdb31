"""What the manual of version 0.2.0 shows, kept here so that a promise outlives its page.

Add to these lists at a release. Take from them only for a break that CHANGELOG.md announces.
The product may have more than is listed.
"""

# Flags. A value is one that the flag has to accept.

SETTINGS = """
    --recipe=shared --settings=settings.json --seed=1 --ensemble=3
    --vocabulary_size=4000 --embeddings=random --embedding_dim=50 --embedding_scale=0.5
    --units=50 --filter_width=3 --attention_width=10 --attention_gain=0.9 --pooling=tokens
    --pairs=tokens --start=3 --delta=20 --slices=4 --hidden_units=50 --hidden_activation=relu
    --word_dropout=0.35 --embedding_dropout=0.5 --pooled_dropout=0.3
    --learning_rate=0.003 --batch_size=32 --clip_norm=1 --average_epochs=2
    --epochs=10 --patience=0 --stopping=trend
    --ridge_essays=train --guard_strength=0
    --encoder=distilbert/distilroberta-base --encoder_layer=6 --encoder_context=sentence
"""
TABLE = "--data=sample --results=cells.csv --output_dir=runs --format=latex"
SWEEP = f"""
    {TABLE} {SETTINGS} --models=all,lstm_hidden --model=skipflow_tensor --prompts=1,2 --folds=0-4
    --prompt_text=prompts --jobs=2 --scheduler=tcp://HOST:8786 --dry_run --recorded_only
"""
FLAGS = {
    "skipflow run": f"""
        --model=ridge --data=a.csv --data=b.csv --encoding=cp1251 --prompt_text=task.txt
        --prompt=1,3,8 --traits=content,voice --folds=0,1 --across_prompts
        --text_column=essay --id_column=id --score_column=content,style --scale=1:6:0.5
        --prompt_column=task --writer_column=writer --split_column=split
        --second_rater_column=second_score --group_columns=school --unscored=TD,0
        --output_dir=runs --overwrite --hide_text --tensorboard {SETTINGS}
        --strategy=mirrored --recurrent=keras --replicas=2 --jobs=2 --threads=2
    """,
    "skipflow score": """
        --model_dir=runs --input=a.zip --input=b.csv --output=scores.csv --encoding=cp1251
        --text_column=essay --id_column=id --prompt_column=task --explain --review_share=0.2
        --scale=1:6 --pick_anchors=10 --anchor_column=teacher --save_scorer=this_prompt
    """,
    "skipflow report": """
        --input=a.csv --input=b.csv --output=report.json --encoding=cp1251 --hide_text
        --human_column=score --system_column=old,new --second_rater_column=second_score
        --text_column=essay --id_column=id --prompt_column=task --group_columns=school
        --scale=0:6 --unscored=TD,0
    """,
    "skipflow serve": """
        --model_dir=runs --host=127.0.0.1 --port=0 --model_name=essays --export=models
        --max_essays=100 --max_megabytes=10 --max_queue=8
    """,
    "experiments/table1.sh": TABLE,
    "experiments/table2.sh": SWEEP,
    "experiments/table3.sh": f"{SWEEP} --ensembles --table2=table2.csv",
    "experiments/table4.sh": SWEEP,
    "experiments/significance.sh": f"{SWEEP} --baseline=skipflow_tensor",
    "experiments/figure2.sh": f"{SWEEP} --slices=2,4",
    "experiments/figure3.sh": f"{SWEEP} --delta=20,50",
    "experiments/search.sh": f"""
        {SWEEP} --learning_rate=0.001,0.003 --batch_size=32,64 --slices=4,6 --delta=20,50
        --half --output=settings.json
    """,
    "experiments/recipes.sh": SWEEP,
    "experiments/traits.sh": SWEEP,
    "experiments/cross_prompt.sh": TABLE,
    "experiments/rebuild.sh": "--check",
    "experiments/benchmark.py": "--parts=long --results=results",
    "experiments/coherence.py": "--folds=0-4 --jobs=2 --results=results",
    "experiments/ease_grid.py": "--results=results",
    "experiments/encoders.py": """
        --data=essays.csv --parts=accuracy,pieces,speed --encoder_layer=6 --results=results
    """,
    "experiments/plus.py": "--parts=gaming_dev --jobs=2 --results=results",
    "experiments/review.py": "--runs=runs --results=results",
    "experiments/server_benchmark.py": "--model_dir=runs --results=results",
    "experiments/server_picture.py": "",
    "experiments/token_agreement.py": "--results=results",
}

MODELS = """
    skipflow_plus ridge ease_svr ease_blrr
    skipflow_tensor skipflow_bilinear skipflow_cnn_tensor skipflow_cnn_bilinear
    rnn_mean gru_mean lstm_mean lstm_hidden rnn_last gru_last lstm_last rnn_300 gru_300 lstm_300
    bilstm ml_lstm_2 ml_lstm_3 ml_lstm_4 att_lstm cnn cnn_lstm lstm_attention
    skipflow_tensor_searched
"""
CHOICES = """
    --recipe=tuned --pooling=padded --pairs=padded --encoder=none
    --recipe=shared --pooling=tokens --pairs=tokens --stopping=trend
    --recipe=paper --pairs=none --ridge_essays=train --guard_strength=2
    --recipe=slow --encoder=distilbert/distilroberta-base --encoder_context=passage
    --recipe=middle --encoder=distilbert/distilroberta-base --encoder_context=sentence
    --recipe=fast
    --recipe=fast_masked
"""
EXTRAS = "gpu dask tensorboard benchmark test"

# Python. Arguments before a * keep their order, all keep their names, and defaults their values.

NAMES = """
    train load Scorer score_file EssayScorer evaluate quadratic_weighted_kappa load_asap
    build_model Variant SkipFlowError
"""
CALLS = """
    train(data, model, *, verbose=True)
    load(folder)
    score_file(model_dir, input, output)
    EssayScorer(model="skipflow_plus", *, scale=None, recipe="tuned", epochs, learning_rate)
    evaluate(human, system, *, scale, second_rater, groups, prompts, texts, ids, unscored, title)
    quadratic_weighted_kappa(human, system, scale=None)
    load_asap(path=None, prompt=8)
    build_model(model, vocabulary_size, max_length)
    Variant(*, cell, similarity, encoder, convolution, depth, units, bidirectional, summary)
    reporting.evaluate_table(path)
    serving.explanation.explain(scorer, text, prompt=None)
    text.nltk_tokens.tokenize()
    layers.TokenLengths()
    layers.SkipFlowPairs(delta, max_length, start=3, wrap_at_own_length=False)
    layers.NeuralTensorLayer(slices=4)
    layers.BilinearLayer()
    layers.MeanOverTime(padded_length=None)
    layers.LastState()
    layers.AttentionPooling()
    layers.AttentionLSTMCell(units, width=10)
    layers.Pack()
    layers.Unpack()
    layers.PackedLSTM(units)
    layers.PackedGRU(units)
    layers.PackedRNN(units)
    layers.PackedAttentionLSTM(units)
    layers.JoinRows(gap)
    layers.ZeroGaps(gap)
    layers.SplitRows(gap)
"""

# Routes. test_routes.py sends each one its documented request.

ROUTES = """
    POST /score
    POST /explain
    POST /read
    POST /sheet
    POST /v1/models/skipflow:predict
    GET /v1/models/skipflow
    GET /scorer
    GET /health
    GET /docs
    GET /openapi.json
    GET /
"""

# Columns, keys and files.

SCORE_COLUMNS = "score raw_score low high advisories needs_review review_priority penalty"
LABELLED_COLUMNS = "score raw_score low high advisories needs_review label review_priority"
TRAIT_COLUMNS = "score raw_score low high penalty"
ADVISORIES = """
    blank too_short too_long low_confidence filler other_task unknown_prompt
    unreadable no_submission several_files content_lost hidden_text placeholder
    repeated_text copied_prompt gibberish off_topic spacing
"""
THRESHOLDS = "max_repeated_share max_copied_share max_unknown_share min_word_order min_topic_score"

SAVED_MODEL_OUTPUTS = {
    "float32": "score raw_score low high penalty spread",
    "bool": "blank too_short too_long filler",
    "int32": "words",
}
TRAIT_OUTPUTS = "score raw_score low high spread penalty"

EXPLANATION = """
    trait score raw_score low high label interval scale note bands own_band parts measures
"""
EXPLANATION_LISTS = {
    "parts": "name meaning points typical",
    "measures": "name part value typical",
}

REPORT_PART = """
    verdict headline findings cautions essays checks essays_needed measures review groups
    by_prompt pooling fold_qwks
"""
REPORT_CHECK = "estimate outcome essays_needed too_close"
REPORT_REVIEW = "flagged_share curve mean_gain beats_random"
REPORT_COMPARISON = "baseline system outcome values differences"

RUN_FILES = "config.json metrics.json predictions.csv report.html"
FOLD_FILES = "result.json test_scores.csv"
NETWORK_FILES = "history.csv model.keras vocabulary.json saved_model/saved_model.pb"
HISTORY_COLUMNS = "epoch seconds loss dev_qwk dev_loss seed"
ACROSS_FILES = "across.json metrics.json predictions.csv report.html"
ACROSS_METRICS = "qwk correlation coverage width"
CELL_COLUMNS = """
    model prompt fold dev_qwk test_qwk test_correlation test_qwk_calibrated epochs best_epoch
    seconds epoch_seconds parameters embedding_parameters seed settings data_source fold_source
    data_checksum prompt_checksum device commit
"""
