"""SkipFlow (Tay et al., AAAI 2018): an LSTM essay scorer with neural coherence features."""

__version__ = "0.1.0"
