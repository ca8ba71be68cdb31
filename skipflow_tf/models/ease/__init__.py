"""Table 2's feature-based baselines, after EASE (edX's Enhanced AI Scoring Engine)."""
