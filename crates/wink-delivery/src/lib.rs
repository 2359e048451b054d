//! Delivers a verified run as a pull request or a review.
