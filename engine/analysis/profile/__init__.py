"""Where a profiled server spent its time: call trees and tables of functions, for any time window."""
