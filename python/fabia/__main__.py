from fabia._cli import main

raise SystemExit(main())
