"""Loops over trees and the leaves that rows share."""
