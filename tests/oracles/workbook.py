"""Writes and reads XLSX files with openpyxl.

Usage: workbook.py write FILE SHEETS | read FILE. SHEETS is JSON: rows by sheet name, in which a cell may be
{"date": ISO text} or {"value": number, "format": code}. Reading prints each cell's type letter and value.
"""

import json
import sys
from datetime import date

import openpyxl


def write(name, sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in json.loads(sheets).items():
        sheet = workbook.create_sheet(title)
        for row, values in enumerate(rows, 1):
            for column, value in enumerate(values, 1):
                if not isinstance(value, dict):
                    sheet.cell(row, column, value)
                elif "date" in value:
                    sheet.cell(row, column, date.fromisoformat(value["date"]))
                else:
                    sheet.cell(row, column, value["value"]).number_format = value["format"]
    workbook.save(name)


def read(name):
    workbook = openpyxl.load_workbook(name)
    return {sheet.title: [[[cell.data_type, cell.value] for cell in row] for row in sheet] for sheet in workbook}


print(json.dumps({"write": write, "read": read}[sys.argv[1]](*sys.argv[2:]), default=str))
