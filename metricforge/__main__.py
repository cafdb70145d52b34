from metricforge.cli.main import main

main(prog_name="metricforge")
