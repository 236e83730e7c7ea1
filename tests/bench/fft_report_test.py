"""The transforms' tables and plot, which no run without a GPU reaches."""

import unittest
from xml.etree import ElementTree

from report import Report


def case(size, peer_us, ours):
    records = [{"gpu": "G", "floor_us": 10}, {"library": "cuFFT 1", "variant": "", "us": peer_us}]
    for name, us, right in ours:
        records.append(dict(library="spartile", variant=name, schedule="s", us=us, right=right))
    return [{"case": ["fft", "fft", size, "f32"], **record} for record in records]


RECORDS = case(
    "256x256x256", 400, [("auto", 100, True), ("passes=3", 50, True), ("lines=4", 1, False)]
) + case("64x64x64", 20, [("auto", 20, True)])


class FftReportTest(unittest.TestCase):
    def test_speedups_leave_out_wrong_results(self):
        report = Report(RECORDS).text()
        self.assertIn(
            "| fft | 256x256x256 | f32 | 400 | 100 | 4 | 10% | s | passes=3 | 8 |", report
        )
        self.assertIn("| fft | f32 | 2 | 2 | 1 | 2.83 |", report)
        self.assertIn("spartile lines=4 is wrong", report)
        self.assertNotIn("Nothing was timed", report)

    def test_the_faster_line_is_the_higher(self):
        lines = ElementTree.fromstring(Report(RECORDS).plots()["fft.svg"]).findall(".//{*}polyline")
        ours, theirs = (
            [tuple(map(float, point.split(","))) for point in line.attrib["points"].split()]
            for line in lines
        )
        self.assertEqual(ours[0], theirs[0])
        self.assertLess(ours[0][0], ours[1][0])
        self.assertLess(ours[1][1], theirs[1][1])
        self.assertEqual(Report([]).plots(), {})


if __name__ == "__main__":
    unittest.main()
