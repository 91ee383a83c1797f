"""Kernels of the census: adding a spin to switching classes, and numbering distinct spectra."""

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

include "guard.pxi"

cdef extern from "_augment.h" nogil:
    enum: MAX_SPINS, MAX_STATES

    ctypedef struct augment_job:
        int n_spins, min_frustrated, max_frustrated
        size_t n_parents
        const uint64_t *parent_links
        const uint32_t *parent_multiplicity
        size_t capacity
        uint64_t *links
        uint32_t *multiplicity
        uint16_t *degeneracy
        size_t n_done, n_children

    void olm_augment(int path, augment_job *job)
    void __builtin_prefetch(const void *address)

cdef size_t CAPACITY = 16 * MAX_STATES
# How many rows ahead a slot of the hash table is fetched.
cdef size_t AHEAD = 12


def augment(
    int path,
    int n_spins,
    const uint64_t[::1] parent_links,
    const uint32_t[::1] parent_multiplicity,
    int min_frustrated,
    int max_frustrated,
    bint spectra,
):
    """Return the children of parents of `n_spins`, in batches of (links, multiplicity, W).

    W has no columns unless `spectra`.
    """
    cdef size_t done = 0, n_parents = parent_links.shape[0]
    if not 2 <= n_spins < MAX_SPINS or <size_t>parent_multiplicity.shape[0] != n_parents:
        raise ValueError("parents need 2 to 11 spins, and a multiplicity each")
    cdef uint64_t[::1] links
    cdef uint32_t[::1] multiplicity
    cdef uint16_t[:, ::1] degeneracy
    cdef augment_job job
    batches = []
    while done < n_parents:
        arrays = (
            np.empty(CAPACITY, np.uint64),
            np.empty(CAPACITY, np.uint32),
            np.empty((CAPACITY, n_spins * (n_spins + 1) // 2 + 1 if spectra else 0), np.uint16),
        )
        links, multiplicity, degeneracy = arrays
        job = augment_job(
            n_spins, min_frustrated, max_frustrated, n_parents - done, &parent_links[done],
            &parent_multiplicity[done], CAPACITY, &links[0], &multiplicity[0], NULL, 0, 0,
        )
        if spectra:
            job.degeneracy = &degeneracy[0, 0]
        with nogil:
            olm_augment(path, &job)
        done += job.n_done
        count = job.n_children
        batches.append((arrays[0][:count].copy(), arrays[1][:count].copy(), arrays[2][:count]))
    return batches


def hash_rows(const uint16_t[:, ::1] rows):
    """Return a hash of each row."""
    hashes = np.empty(rows.shape[0], np.uint32)
    cdef uint32_t[::1] view = hashes
    cdef size_t row, k, width = rows.shape[1]
    cdef uint64_t mixed, word
    if width < 4:
        raise ValueError("a row must fill a word")
    with nogil:
        for row in range(<size_t>rows.shape[0]):
            mixed = 0
            for k in range((width + 3) // 4):
                memcpy(&word, &rows[row, min(4 * k, width - 4)], sizeof(word))
                mixed = (mixed ^ word) * 0x9E3779B97F4A7C15ULL
                mixed ^= mixed >> 29
            view[row] = <uint32_t>(mixed >> 32)
    return hashes


def number_rows(
    const uint16_t[:, ::1] rows,
    const uint32_t[::1] hashes,
    uint16_t[:, ::1] known,
    size_t n_known,
    uint64_t[::1] slots,
):
    """Return each row's place in `known`, to which new rows are added, and the new `n_known`.

    `slots` is an open hash table, a power of two long, of hash << 32 | place + 1. Rows are
    compared whole, so a collision never merges two.
    """
    cdef size_t row, slot, place, n_rows = rows.shape[0], mask = slots.shape[0] - 1
    cdef size_t n_bytes = rows.shape[1] * sizeof(uint16_t)
    if n_known + n_rows > min(<size_t>known.shape[0], mask) or known.shape[1] != rows.shape[1]:
        raise ValueError("the tables must have room for every row")
    places = np.empty(n_rows, np.uint32)
    cdef uint32_t[::1] view = places
    with nogil:
        for row in range(n_rows):
            if row + AHEAD < n_rows:
                __builtin_prefetch(&slots[hashes[row + AHEAD] & mask])
            slot = hashes[row] & mask
            while slots[slot]:
                place = <uint32_t>slots[slot] - 1
                if slots[slot] >> 32 == hashes[row]:
                    if memcmp(&known[place, 0], &rows[row, 0], n_bytes) == 0:
                        break
                slot = (slot + 1) & mask
            else:
                place = n_known
                n_known += 1
                slots[slot] = <uint64_t>hashes[row] << 32 | n_known
                memcpy(&known[place, 0], &rows[row, 0], n_bytes)
            view[row] = <uint32_t>place
    return places, n_known


def enlarged(const uint64_t[::1] slots, size_t length):
    """Return the hash table `slots` at a greater length, a power of two."""
    table = np.zeros(length, np.uint64)
    cdef uint64_t[::1] view = table
    cdef size_t old, slot
    with nogil:
        for old in range(<size_t>slots.shape[0]):
            if slots[old]:
                slot = slots[old] >> 32 & (length - 1)
                while view[slot]:
                    slot = (slot + 1) & (length - 1)
                view[slot] = slots[old]
    return table
