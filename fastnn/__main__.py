from fastnn.cli import main

main(prog_name="fastnn")
