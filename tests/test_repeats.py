from tests.support.repeats import shape, worth_repeating


def test_a_costly_test_is_left_out_only_if_cheaper_ones_make_all_its_statements():
    def noted(queries, *statements, threads=1):
        return {"queries": queries, "threads": threads, "statements": statements}

    assert worth_repeating(
        {
            "covered": noted(900, "a", "b"),
            "cheap": noted(5, "a"),
            "cheap and alike": noted(6, "a"),
            "new": noted(500, "a", "b"),
            "concurrent": noted(950, "a", threads=8),
        }
    ) == {"cheap", "cheap and alike", "new", "concurrent"}


def test_statements_differ_by_their_columns_and_not_by_the_length_of_a_list():
    assert shape("WHERE a IN (%s, %s) LIMIT 21") == shape("WHERE a IN (%s) LIMIT 1")
    assert shape("VALUES (%s, %s), (%s, %s)") == shape("VALUES (%s, %s)")
    assert shape("WHERE a = %s") != shape("WHERE b = %s")
