import runpy


def test_the_support_example_draws_on_the_policy_and_on_this_customers_complaint(capsys, pytestconfig):
    runpy.run_path(str(pytestconfig.rootpath / "examples/customer_support_llamaindex.py"), run_name="__main__")
    regular, stranger = (line for line in capsys.readouterr().out.splitlines() if line.startswith("Scripted model"))
    assert "held at the depot" in regular and "5 working days" in regular
    assert "depot" not in stranger and "5 working days" in stranger
