"""Gaussian expectations: closed-form rules, Stein's lemma, and what stays an integral."""
