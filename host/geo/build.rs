fn main() {
    geowarrant_probe::link();
}
