"""The constants of the evidence rule that affect a saved model's answers.

They belong to the model format, so a change to one needs a migration.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class EvidenceParameters:
    """Evidence is a log-likelihood ratio in nats. A spread is a deviation of log distances.

    Attributes:
        whitening_ridge: The ridge of the pooled covariance, as a fraction of its trace.
        degrees_of_freedom: Of the Student's t distributions of the calibration.
        prior_limit_z_score: How many prior spreads ``Sense.limit`` lies from each median.
        prior_temperature_ratio: The prior temperature, over the sum of the two prior spreads.
        same_prior_count, other_prior_count: The weights of the priors, in lessons and in objects.
        min_spread, max_spread: The bounds of a measured spread.
        mislabel_rate: The fraction of lessons that the temperature need not explain.
        typical_z_score: In same-object spreads, the bound of a typical distance.
        join_evidence: The evidence that assigns a lesson to a neuron.
        fixed_join_evidence: The same for a named or confirmed concept, which it never leaves.
        merge_evidence: The same for a cluster of many lessons, on average over them.
        outlier_evidence: By how much less a single lesson joins an established cluster.
        complement_evidence: The same for established clusters that have different channels.
        sure_evidence: The evidence for a question, or for a second name without one.
        veto_evidence: Evidence from one channel that no other channel can outweigh.
        dissent_weight: The weight of negative evidence in the order of merges.
        mislabel_log_prior: In a lesson's assignment, the log prior of a neuron of one lesson.
        single_lesson_handicap: The same in recall, as a fraction of the gap between objects.
        knee_z_score, knee_slope: In recall, how many other-object spreads below their median
            a smaller distance starts to count for less, and by what factor.
        runner_up_weight: The share of the runner-up's excess distance that a cue is credited with.
        runner_up_prior_count: The number of rivals at which half of that weight applies.
        max_shift_z_score: The bound of that credit, in same-object spreads.
        max_drift_ratio: The largest drift that a cue is allowed, over the runner-up's distance.
        min_log_prior_odds: The lower bound of the log prior odds that a cue was taught.
        max_prior_z_score: How far, in same-object spreads, the prior odds can extend a limit.
        max_prior_word_confidence: The highest confidence to which those odds raise a word.
        informative_probability: The prior probability that a new channel identifies objects.
        first_name_evidence: The preference for a concept's first name.
    """

    whitening_ridge: float = 0.006

    degrees_of_freedom: float = 6.0
    prior_limit_z_score: float = 2.5
    prior_temperature_ratio: float = 0.15
    same_prior_count: float = 4.0
    other_prior_count: float = 2.0
    min_spread: float = 0.04
    max_spread: float = 0.6
    mislabel_rate: float = 0.02
    typical_z_score: float = 0.7

    join_evidence: float = 1.0
    fixed_join_evidence: float = 2.0
    merge_evidence: float = 2.0
    outlier_evidence: float = 5.0
    complement_evidence: float = -1.5
    sure_evidence: float = 3.0
    veto_evidence: float = -3.5
    dissent_weight: float = 3.0
    mislabel_log_prior: float = -14.0

    single_lesson_handicap: float = 0.5
    knee_z_score: float = 3.0
    knee_slope: float = 0.2
    runner_up_weight: float = 0.7
    runner_up_prior_count: float = 8.0
    max_shift_z_score: float = 1.0
    max_drift_ratio: float = 0.5
    min_log_prior_odds: float = -2.0
    max_prior_z_score: float = 3.0
    max_prior_word_confidence: float = 0.85
    informative_probability: float = 0.8
    first_name_evidence: float = 1.0


PARAMETERS = EvidenceParameters()
