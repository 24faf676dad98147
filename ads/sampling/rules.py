"""The guidance rules by name, and where their particles start."""

from ads.sampling import backfitting, guidance, latent, starts

LATENT_RULES: dict[str, guidance.Rule] = {"psld": latent.psld, "langevin": latent.langevin}
RULES: dict[str, guidance.Rule] = {
    "dps": guidance.dps,
    "gaussian": guidance.gaussian,
    "moment-matching": guidance.moment_matching,
    "ddrm": guidance.ddrm,
    "none": guidance.unguided,
    "backfitting": backfitting.backfitting,
    **LATENT_RULES,
}
# By the rule, or else by the schedule.
STARTS = {
    "langevin": starts.from_clean_draws,
    "backfitting": starts.from_zero,
    "cosine": starts.from_noise,
    "geometric": starts.from_gaussian,
}
