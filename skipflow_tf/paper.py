"""Figures published by Tay, Phan, Luu and Hui (AAAI 2018). None was measured here."""

# Table 2: test QWK on prompts 1 to 8, then the average as printed.
_TABLE_2 = {
    "rnn_last": (0.524, 0.025, 0.004, 0.001, 0.001, 0.004, 0.165, 0.094, 0.102),
    "gru_last": (0.521, 0.265, 0.274, 0.678, 0.441, 0.563, 0.420, 0.182, 0.418),
    "lstm_last": (0.319, 0.200, 0.317, 0.690, 0.389, 0.522, 0.423, 0.189, 0.467),
    "rnn_mean": (0.597, 0.488, 0.603, 0.745, 0.740, 0.759, 0.741, 0.489, 0.645),
    "gru_mean": (0.608, 0.515, 0.593, 0.737, 0.725, 0.738, 0.733, 0.515, 0.646),
    "lstm_mean": (0.583, 0.523, 0.591, 0.757, 0.737, 0.756, 0.706, 0.514, 0.646),
    "bilstm": (0.794, 0.625, 0.665, 0.674, 0.776, 0.613, 0.679, 0.506, 0.667),
    "skipflow_cnn_bilinear": (0.780, 0.620, 0.628, 0.719, 0.775, 0.721, 0.729, 0.409, 0.673),
    "ml_lstm_2": (0.800, 0.630, 0.667, 0.687, 0.774, 0.612, 0.728, 0.545, 0.676),
    "ml_lstm_3": (0.700, 0.554, 0.641, 0.753, 0.780, 0.764, 0.752, 0.558, 0.688),
    "skipflow_cnn_tensor": (0.782, 0.657, 0.666, 0.727, 0.781, 0.756, 0.757, 0.440, 0.696),
    "ease_svr": (0.781, 0.630, 0.621, 0.749, 0.782, 0.771, 0.727, 0.534, 0.699),
    "ease_blrr": (0.761, 0.621, 0.606, 0.742, 0.784, 0.775, 0.730, 0.617, 0.705),
    "rnn_300": (0.793, 0.667, 0.591, 0.752, 0.713, 0.770, 0.784, 0.576, 0.706),
    "cnn": (0.789, 0.674, 0.590, 0.742, 0.726, 0.757, 0.771, 0.614, 0.708),
    "gru_300": (0.792, 0.666, 0.592, 0.757, 0.727, 0.753, 0.779, 0.649, 0.714),
    "lstm_300": (0.792, 0.676, 0.583, 0.745, 0.725, 0.765, 0.780, 0.651, 0.715),
    "att_lstm": (0.793, 0.660, 0.664, 0.768, 0.800, 0.789, 0.788, 0.637, 0.737),
    "ml_lstm_4": (0.793, 0.682, 0.643, 0.769, 0.777, 0.772, 0.789, 0.683, 0.739),
    "skipflow_bilinear": (0.830, 0.678, 0.677, 0.778, 0.795, 0.807, 0.790, 0.670, 0.753),
    "skipflow_tensor": (0.832, 0.684, 0.695, 0.788, 0.815, 0.810, 0.800, 0.697, 0.764),
}

TABLE_2 = {model: dict(enumerate(row[:8], 1)) for model, row in _TABLE_2.items()}
# Those of lstm_last and ml_lstm_2 are not the means of their rows, which are .381 and .680.
TABLE_2_AVERAGES = {model: row[8] for model, row in _TABLE_2.items()}

# Table 1: essays, average length in words, lowest score, highest score.
TABLE_1 = {
    1: (1783, 350, 2, 12),
    2: (1800, 350, 1, 6),
    3: (1726, 150, 0, 3),
    4: (1772, 150, 0, 3),
    5: (1805, 150, 0, 4),
    6: (1800, 150, 0, 4),
    7: (1569, 250, 0, 30),
    8: (723, 650, 0, 60),
}

# Table 3: average QWK. The paper quotes all but the last from Taghipour and Ng (2016).
TABLE_3 = {
    "LSTM w/o MOT": 0.540,
    "LSTM + Attention": 0.731,
    "CNN + LSTM": 0.708,
    "BiLSTM": 0.699,
    "LSTM (d=300)": 0.746,
    "10 × CNN ensemble": 0.726,
    "10 × LSTM ensemble": 0.756,
    "20 × LSTM + CNN ensemble": 0.761,
    "SkipFlow LSTM (Tensor)": 0.764,
}

# Table 4, on prompt 1: seconds an epoch on a GTX 1060, and thousands of parameters.
TABLE_4 = {
    "lstm_mean": (8, 13),
    "lstm_300": (12, 450),
    "bilstm": (18, 13),
    "ml_lstm_4": (27, 50),
    "att_lstm": (20, 15),
    "skipflow_bilinear": (9, 18),
    "skipflow_tensor": (10, 25),
}
