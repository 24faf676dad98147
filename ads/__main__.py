from ads.cli import main

raise SystemExit(main())
