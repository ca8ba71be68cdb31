"""Rows for the table in `moved`."""

MOVED: dict[str, str] = {
    "evaluation.analysis": "reporting.analysis",
    "evaluation.charts": "reporting.charts",
    "evaluation.page": "reporting.page compat.reporting",
    "evaluation.report_data": "reporting.report_data",
    "evaluation.run_folder": "compat.reporting",
    "evaluation.run_folder:RunFolder": "reporting.run_facts:RunFacts",
    "evaluation.score_columns": "reporting.score_columns",
    "evaluation.score_scales": "reporting.score_scales",
    "evaluation.score_scales:Scores": "reporting.score_scales:Ratings",
    "evaluation.score_table": "reporting.score_table",
    "evaluation.subgroups": "reporting.subgroups",
    "evaluation.verdict": "reporting.verdict",
}
