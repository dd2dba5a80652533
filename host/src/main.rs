fn main() -> std::process::ExitCode {
    geowarrant::cli::main()
}
