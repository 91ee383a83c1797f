"""The two-dimensional Gaussian integrals of the replica theory."""

from libc.math cimport NAN, exp, log, sqrt

import numpy as np

include "guard.pxi"

cdef extern from "_transport.h" nogil:
    enum: MAX_CLASSES, MAX_TEACHER_CLASSES, TERMS

    ctypedef struct field_law:
        int classes
        double *kappa
        double *scale
        double *node
        double to_powers[TERMS][TERMS]
        double log_variance

    ctypedef struct quadrature:
        int nodes, fine
        const double *node
        const double *weight

    void transport(field_law *law, int n, const quadrature *rule, const double *point, double *out)

CLASS_LIMIT = MAX_CLASSES
TEACHER_LIMIT = MAX_TEACHER_CLASSES - 1


def _outer_rule(int nodes):
    """Gauss-Legendre on [0, 1], mapped through 3x^2 - 2x^3 to absorb square roots at the ends."""
    x, weight = np.polynomial.legendre.leggauss(nodes)
    x = (x + 1) / 2
    return np.array([x * x * (3 - 2 * x), 3 * weight * x * (1 - x)])


_RULES = (_outer_rule(6), _outer_rule(11))


cdef class Transport:
    """Eqs. 17 and 18 for one teacher. It keeps tables between calls, so it holds the GIL."""

    cdef field_law law
    cdef int n

    def __init__(self, int n_classes, const double[::1] teacher, const double[::1] shares):
        if not (2 <= n_classes <= MAX_CLASSES and teacher.shape[0] + 1 == shares.shape[0] <= MAX_TEACHER_CLASSES):
            raise ValueError("too many classes")
        self.n = n_classes
        self.law.classes = shares.shape[0]
        self.law.log_variance = NAN
        for k in range(shares.shape[0]):
            self.law.kappa[k] = teacher[k] if k < teacher.shape[0] else 0
            self.law.scale[k] = 1 / sqrt(shares[k])
        nodes = np.polynomial.chebyshev.chebpts1(TERMS)
        to_powers = np.linalg.inv(np.vander(nodes, increasing=True))
        for i in range(TERMS):
            self.law.node[i] = nodes[i]
            for j in range(TERMS):
                self.law.to_powers[i][j] = to_powers[i, j]

    def evaluate(self, const double[:, ::1] points, bint fine):
        """Map rows of ln(1 - R^2), thresholds and bonuses to rows of I, D and the table."""
        if points.shape[1] != self.n * (self.n + 1):
            raise ValueError("a point has the wrong length")
        cdef const double[:, ::1] nodes = _RULES[fine]
        cdef quadrature rule = quadrature(nodes.shape[1], fine, &nodes[0, 0], &nodes[1, 0])
        result = np.empty((points.shape[0], 2 + self.n * self.n))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t i
        for i in range(points.shape[0]):
            transport(&self.law, self.n, &rule, &points[i, 0], &out[i, 0])
        return result


def information_terms(const double[:, ::1] points, const double[:, ::1] values, double sigma, double log_alpha):
    """Return a row of -ln(I) / sigma and a row of ln(capacity / alpha), for evaluated points."""
    if values.shape[0] != points.shape[0] or points.shape[1] < 1 or values.shape[1] < 2:
        raise ValueError("the shapes do not match")
    result = np.empty((2, points.shape[0]))
    cdef double[:, ::1] terms = result
    cdef Py_ssize_t i
    for i in range(points.shape[0]):
        terms[0, i] = -(floored_log(values[i, 0]) / sigma)
        terms[1, i] = log(2) + points[i, 0] - floored_log(values[i, 1]) - log_alpha
    return result


cdef inline double floored_log(double x) noexcept:
    return log(1e-300 if x < 1e-300 else x)


def pair_sums(
    const double[:, ::1] first, const double[:, ::1] second, const Py_ssize_t[::1] pairing, const double[:, ::1] teacher
):
    """Sum Eq. 12 over a square grid, on which it is symmetric.

    With T_ij = ln sum_k exp(first_ik + second_jk) and f_ij = teacher_i . teacher_j, return
    sum_j f_ij dT_ij/dfirst_ik and sum_j teacher_jm T_ij. Swapping i and j turns k into pairing[k].
    """
    cdef Py_ssize_t size = first.shape[0], n = first.shape[1], m = teacher.shape[1], i, j, k
    if n > MAX_CLASSES or not second.shape[1] == pairing.shape[0] == n or not second.shape[0] == teacher.shape[0] == size:
        raise ValueError("the shapes do not match")
    by_class, by_teacher = np.zeros((size, n)), np.zeros((size, m))
    cdef double[:, ::1] posterior = by_class, response = by_teacher
    cdef double term[MAX_CLASSES]
    cdef double top, total, weight, half
    with nogil:
        for i in range(size):
            for j in range(i + 1):
                top = -1e300
                for k in range(n):
                    term[k] = first[i, k] + second[j, k]
                    top = max(top, term[k])
                total = 0
                for k in range(n):
                    term[k] = 1 if term[k] == top else exp(term[k] - top) if term[k] > top - 32 else 0
                    total += term[k]
                if total > 1:
                    top += log(total)
                half = 0.5 if i == j else 1
                weight = 0
                for k in range(m):
                    weight += teacher[i, k] * teacher[j, k]
                    response[i, k] += half * top * teacher[j, k]
                    response[j, k] += half * top * teacher[i, k]
                weight *= half / total
                for k in range(n):
                    posterior[i, k] += weight * term[k]
                    posterior[j, pairing[k]] += weight * term[k]
    return by_class, by_teacher
