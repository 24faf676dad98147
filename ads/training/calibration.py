def calibrated(prior, data):
    return prior
