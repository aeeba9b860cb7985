"""WAV files and the features of speech models."""

from tools.oracle import Gen, generates


@generates("EncodeWav")
def encode_wav(g: Gen) -> None:
    g.op(g.floats([g.dim(), g.dim(1, 3)], -1.5, 1.5), g.choice([8000, 44100]))


@generates("DecodeWav")
def decode_wav(g: Gen) -> None:
    contents = g.call("EncodeWav", g.floats([g.dim(1), g.dim(1, 2)], -1, 1), 16000)
    g.op(contents, desired_channels=g.choice([-1, 1, 3]), desired_samples=g.choice([-1, 1, 5]))


@generates("AudioSpectrogram", tolerance=1e-6)
def audio_spectrogram(g: Gen) -> None:
    samples = g.floats([g.dim(high=12), g.dim(high=2)], -1, 1)
    g.op(samples, window_size=g.integer(2, 7), stride=g.integer(1, 4))


@generates("Mfcc", tolerance=1e-5)
def mfcc(g: Gen) -> None:
    filters = g.choice([2, 4, 12])
    g.op(
        g.floats([g.dim(high=2), g.dim(high=2), g.choice([5, 9, 33])], 0, 4),
        g.choice([8000, 16000]),
        upper_frequency_limit=g.choice([3000, 4000]),
        lower_frequency_limit=g.choice([0, 20, 700]),
        filterbank_channel_count=filters,
        dct_coefficient_count=g.integer(1, min(filters, 4)),
    )
