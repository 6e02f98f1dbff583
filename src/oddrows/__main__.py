from oddrows.cli import main

raise SystemExit(main())
