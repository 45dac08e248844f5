from tonebox.cli.main import main

raise SystemExit(main())
