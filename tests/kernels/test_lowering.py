"""Our shorter code for elements, rows, loops, arithmetic and variables means what Python means."""

import itertools
import sys
import weakref

import numba
import numpy as np
import pytest

from fastpva._kernels.compiling import private

pytestmark = pytest.mark.kernels


def compiled(function, **options):
    return numba.njit(function, **private.KERNEL_OPTIONS, **options)


def element(array, first, second, third):
    return array[first, second, third], array[first][second][third], array[-1, 0, -2]


@pytest.mark.parametrize("kind", [np.float32, np.int8, np.bool_])
@pytest.mark.parametrize("order", ["C", "F"])
def test_an_element_is_found_from_either_end(kind, order):
    array = np.random.default_rng(0).integers(0, 3, (2, 3, 4)).astype(kind, order=order)
    ours = compiled(element)
    for place in itertools.product(range(-2, 2), range(-3, 3), range(-4, 4)):
        assert ours(array, *place) == element(array, *place)


def test_a_narrow_index_keeps_its_sign():
    array = np.arange(200 * 3 * 200.0).reshape(200, 3, 200)
    place = np.uint8(199), np.int8(-1), np.uint64(150)
    assert compiled(element)(array, *place) == element(array, *place)


def store(array, row, column, value):
    array[row, column] = value
    array[0] = value


@pytest.mark.parametrize("kind", [np.float32, np.int16, np.bool_])
def test_a_stored_value_takes_the_arrays_type(kind):
    ours, theirs = np.zeros((2, 3, 4), kind)
    compiled(store)(ours, -1, -2, 2.75)
    store(theirs, -1, -2, 2.75)
    np.testing.assert_array_equal(ours, theirs)


def plane(array, index):
    found = array[index]
    return found, found.size, found.shape


def test_a_row_is_a_view_that_gives_its_memory_back():
    array = np.arange(24.0).reshape(2, 3, 4)
    ours = compiled(plane)
    references = sys.getrefcount(array)
    found, size, shape = ours(array, -1)
    assert (size, shape, found.strides) == (12, (3, 4), (32, 8))
    found[:] = -1
    assert array[1].max() == -1 < array[0].min()
    del found
    assert sys.getrefcount(array) == references


def last_row_of_a_new_array(length):
    made = np.empty((length, length))
    for row in range(length):
        made[row] = row
    return made[-1]


def test_a_row_keeps_its_array_alive():
    ours = compiled(last_row_of_a_new_array)
    rows = [ours(length) for length in (50, 49, 48)]
    assert [set(row) for row in rows] == [{49}, {48}, {47}]


def walk(start, stop):
    total = 0
    last = -99
    for last in range(start, stop):
        total += last
    span = range(stop)
    for outer in span:
        for inner in span:
            if inner > outer:
                break
            total += 100
    for each in range(stop, start, -2):
        total += 10_000 * each
    return total, last, len(span)


def test_loops_may_be_empty_nested_or_backwards():
    ours = compiled(walk)
    for ends in itertools.product(range(-3, 6), repeat=2):
        assert ours(*ends) == walk(*ends)


def count(start, stop):
    steps = 0
    for _ in range(start, stop):
        steps += 1
    return steps


@pytest.mark.parametrize("kind", [np.uint64, np.int32, np.uint8])
def test_a_range_that_ends_before_it_starts_is_empty_in_any_type(kind):
    ours = compiled(count)
    assert [ours(kind(5), kind(stop)) for stop in (0, 5, 8)] == [0, 0, 3]


def stride(start, stop):
    total = 0
    for each in range(start, stop, 3):
        total += 1000 + each
    for place, each in enumerate(range(start, stop, 4)):
        total += 100_000 * (place + 1) * (each + 9)
    return total


@pytest.mark.parametrize("kind", [int, np.int32])
def test_a_constant_step_stops_short_of_the_end(kind):
    ours = compiled(stride)
    for start, stop in itertools.product(range(-7, 10), repeat=2):
        assert ours(kind(start), kind(stop)) == stride(start, stop)


def divide(number):
    whole = rest = number
    whole //= 4
    rest %= 2
    return number // 8, number % 8, number // 1, number % 1, number // 6, number % -4, whole, rest


@pytest.mark.parametrize("kind", [int, np.int8, float])
def test_division_rounds_down_on_both_sides_of_zero(kind):
    ours = compiled(divide)
    for number in range(-17, 18):
        assert ours(kind(number)) == divide(number)


def extremes(first, second):
    both = first, second
    return min(first, second), max(first, second), max(second, 2, first), min(*both), max(both)


@pytest.mark.parametrize(
    "values",
    [
        (-3, 0, 7),
        (-np.inf, -0.5, 2.5, np.nan),
        (np.uint8(200), -1, 2.5),
        (np.uint32(2**32 - 1), np.int32(-5)),
    ],
)
def test_the_least_and_the_greatest_of_mixed_numbers(values):
    ours = compiled(extremes)
    for pair in itertools.product(values, repeat=2):
        np.testing.assert_array_equal(ours(*pair), extremes(*map(float, pair)))


def truncated(number):
    return int(number), int(*(number,))


@pytest.mark.parametrize("kind", [float, np.float32, int])
def test_int_rounds_toward_zero(kind):
    ours = compiled(truncated)
    for number in map(kind, (-2.75, -0.5, 0.0, 1.99, 2.0**40)):
        assert ours(number) == truncated(number)


def set_on_one_path(number):
    if number > 0:
        double = 2 * number
    total = 0
    for turn in range(3):
        if turn == 1:
            kept = turn + number
        total += kept if turn else 0
    return double if number > 0 else total


def test_a_variable_may_be_set_on_only_one_path_or_in_an_earlier_turn():
    ours = compiled(set_on_one_path)
    assert [ours(number) for number in (5, -5)] == [10, -8]


def either(first, second, swaps):
    for _ in range(swaps):
        first, second = second, first
    return first


def whole(array):
    return array


def add_a_copy(arrays):
    first, second = arrays
    first += second.copy()
    return first[0]


def test_arguments_are_neither_kept_nor_let_go():
    first, second = np.zeros(3), np.ones(3)
    references = sys.getrefcount(first), sys.getrefcount(second)
    assert compiled(whole)(first) is first
    assert [compiled(either)(first, second, swaps)[0] for swaps in (0, 3)] == [0, 1]
    assert compiled(add_a_copy)((first, second)) == 1
    assert (sys.getrefcount(first), sys.getrefcount(second)) == references


def tail(array):
    return array[1:].view(np.int64)


def first_of_tail(array):
    return array[1:].view(np.int64)[0]


def test_a_view_keeps_its_array_whichever_kind_of_caller_came_before():
    array = np.zeros(3)
    is_alive = weakref.ref(array)
    compiled(tail)(array)
    compiled(first_of_tail, _nrt=False)(array)
    view = compiled(tail)(array)
    del array
    assert is_alive() is not None
    del view
    assert is_alive() is None


def misspelt(array):
    return array.sighs


def test_a_typing_error_names_its_line():
    with pytest.raises(numba.TypingError, match=r"return array\.sighs"):
        compiled(misspelt)(np.zeros(1))


def test_bounds_are_still_checked_on_request():
    with pytest.raises(IndexError):
        compiled(element, boundscheck=True)(np.zeros((2, 3, 4)), 0, 3, 0)
