import pytest

from pidetect.lab.parallel import one_ahead, one_behind


def test_reading_ahead_keeps_the_order_and_the_place_of_an_error():
    seen = []
    with pytest.raises(ZeroDivisionError):
        for item in one_ahead(6 // number for number in (3, 2, 1, 0)):
            seen.append(item)
    assert seen == [2, 3, 6]


def test_a_reader_that_leaves_early_closes_the_source():
    source = (number for number in range(100))
    ahead = one_ahead(source)
    assert next(ahead) == 0
    ahead.close()
    assert list(source) == []


@pytest.mark.parametrize("numbers", [(3, 2, 0, 1), (3, 2, 0)])
def test_writing_behind_stops_at_an_error_even_in_the_last_item(numbers):
    done = []
    with pytest.raises(ZeroDivisionError), one_behind(lambda number: done.append(6 // number)) as write:
        for number in numbers:
            write(number)
    assert done == [2, 3]
