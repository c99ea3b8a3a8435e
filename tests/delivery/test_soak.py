from tests.support.soak import FAULTS, soak


def test_every_event_arrives_in_order_under_random_faults(host):
    wrong, figures = soak(host, 1200, rate=200, fault_every=0.25)
    assert wrong == {}
    assert figures["faults"].keys() == set(FAULTS)
    assert (host.status().size, host.status().damaged) == (0, 0)
