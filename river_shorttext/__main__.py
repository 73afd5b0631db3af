from river_shorttext.cli import main

if __name__ == "__main__":
    main(prog_name="river-shorttext")
