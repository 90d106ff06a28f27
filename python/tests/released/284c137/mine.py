import numpy as np


def neg(x):
    return np.asarray(-x.ravel("K").reshape(x.shape))
